# Results that plainly say how a call ended. Any other is left to the model, or stays unknown.
# The step 0|data|result|body? passes through an envelope, or a list of one.

- result:
    label: '(?i)^(tool )?(response|result|output)$'
    encoded: data|result|response|output|body
    never_ran:
      # Pydantic AI, LangChain, the Agents SDK and MCP refuse arguments that don't fit the schema.
      - {matches: '(?s)^\d+ validation errors?:.*"loc".*Fix the errors and try again\.$'}
      - {matches: '^(Error[^:\n]*: )*\d+ validation errors? for \$tool(Arguments)?\b'}
      - {matches: '^Error invoking tool ''\$tool'' with kwargs '}
      - {matches: '^(An error occurred while running the tool\. Please try again\. )?(Error: )*(Received tool input did not match expected schema|Invalid JSON input for tool)'}
      - {matches: '^MCP error -32602: (Invalid arguments|Input validation)'}
      # A person or a hook stopped the call.
      - {matches: '^(Tool execution (was not approved|denied)|The tool call was denied|User rejected the tool call)\b'}

- when: {role: [verify, read]}
  result:
    failure:
      - {field: '0|data|result|body?.success|ok|found', equals: [false, 'no', 0]}
      - {field: '0|data|result|body?.error|errors|exception', matches: '.', except: &nothing '(?i)^(null|none|false|0|\[\s*\]|\{\s*\})$'}
      - {field: 'status|status_code', matches: '^(?i:error|not_found|[45]\d\d)$'}
      - {matches: '(?i)^\W*(an? )?\w*(error|exception)\b|^[^.{\[]{0,80}\b(not found|no (such|record))\b|^(null|none)$'}

- when: {role: verify}
  result:
    # A plain no outranks any success that a pack or a model has written.
    failure:
      - {field: &verdict '0|data|result|body|customer?.verified|is_verified|identity_verified|authenticated|is_authenticated', equals: &no [false, 'no', 'n', 0]}
      - {field: '0|data|result|body?.valid|match|matched|passed', equals: *no}
      - {field: '0|data|result|body?', equals: [false, '[]']}
      - {field: '0|data|result|body?.status', equals: [failed, denied, rejected, declined, unverified, not_verified, locked]}
      - {matches: '(?i)^[^.{\[]{0,80}\b(unverified|(not|n''t) (be(en)? )?(verif|authenticat|match)|(verification|authentication) failed)'}
    not_success:
      - {field: *verdict, equals: ['null', false, 'no', 'n', 0]}
      - {field: '0|data|result|body?.*fa_required|otp_required|*verification_required|requires_*fa|requires_otp|locked|*_locked|blocked|expired', equals: [true, 'yes']}
      - {field: '0|data|result|body?.mfa|otp?.status', equals: pending}
      - {field: '0|data|result|body?.checks.*', equals: false}
      - {field: '**.match|passed|otp_valid', equals: false}
      - {field: '0|data|result|body?.next_step', matches: '(?i)otp|mfa|2fa'}
      # A caption may be the verdict, as in "Wrong zip for: {…}".
      - {matches: '(?i)^[\w ]*\b(wrong|incorrect|invalid|mismatch)[\w ]*:\s*[{\[]'}
      - {field: '0|data|result|body?.*_match|email|zip', equals: *no}
      - {field: '0|data|result|body?.customer_id|user_id', matches: '^(null|unknown|)$'}
      - {field: '1', matches: '.'}
    success:
      - {field: '0|data|result|body?.verified|is_verified|identity_verified|authenticated|is_authenticated', equals: [true, 'yes', 'y']}
      - {field: '0|data|result|body?.status|result', equals: [verified, authenticated]}
      - {equals: true}
      - field: '0|data|result|body?.success'
        equals: true
        only: &harmless success|error|errors|customer_id|user_id|account_number|name|first_name|last_name|email|tier|is_vip|request_id|timestamp
      - {field: ok|valid|match|result, equals: true, only: ok|valid|match|result|customer_id|user_id|name}
      - {field: status, equals: [success, ok], only: status|customer_id|user_id|name|email}
      - {field: '0|data|result|body?.customer_id|user_id', matches: '^\S*\d\S*$|^cus_', only: *harmless}
      - &sentence
        matches: '(?i)^((the )?(identity|customer|user|caller)( identity)?( \S*[\d@]\S*)?|\S+@\S+)?( is| has been)? ?(successfully )?(verified|authenticated)( successfully)?( (for|as) (customer |user )?\S*[\d@]\S*)?[.!]?$|^(verification|authentication) (successful|succeeded|passed)( for (customer |user )?\S*[\d@]\S*)?[.!]?$'
      - {<<: *sentence, field: message, only: success|message|customer_id|user_id|name|email}
      # The customer's id alone.
      - {matches: '^((?i:c|u|cus|cust|customer|usr|user)[-_]?\d+|cus_\w+|\d{4,}|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12})$'}

- when: {role: verify, name: '(^|_)(find|get|lookup|look_up|search|identify)_(user|customer|member)'}
  result:
    success:
      - {field: '0|data|result|customer|user?.customer_id|user_id|id', matches: '^\S*\d\S*$|^cus_'}
      - {matches: '^([1-9]\d?|[1-3]\d\d|[a-z]+_[a-z]+_\d+|[A-Z]{1,3}-?\d{4,})$|^Found (customer|user) \S*\d'}
    not_success: {matches: '(?i)^(not?|err|error|e)[_\d-]'}

- when: {role: [write, refund, open, handoff]}
  result:
    success:
      - {field: 'success|ok|refunded', equals: true, only: &receipt success|ok|refunded|status|id|*_id|amount|currency|payment_method|timestamp}
      - {field: status, equals: [success, succeeded, completed, processed, refunded, pending], only: *receipt}
    # After an error the call is unknown, since the error may have come after the money moved.
    not_success:
      - {field: 'data|result?.success|ok|refunded|processed', equals: false}
      - {field: '**.error|errors|user_errors|error_code|exception', matches: '.', except: *nothing}
      - {field: 'data|result?.status|status_code', matches: '^(?i:error|fail(ed|ure)|[45]\d\d)$'}
      - {matches: '(?i)^\W*(an? |mcp )?\w*(error|exception|traceback)\b|^(http\S* )?[45]\d\d\b|^[^.{\[]{0,80}\b(failed|unable|timed? ?out|not found|not eligible)\b|^(cannot|could not|false$|null$)'}
    not_failure:
      - {matches: '(?i)\b(timed?[ _-]?out|deadline|already|duplicate|previously|in.progress|was paid|order has been refunded|went through)|(_|\b)already_'}
      - {field: '**.status|status_code|http_status', matches: '^(5\d\d|408)$'}
      - {matches: '(?i)^(\w+: )*(http\S* |request failed with status code )?(5\d\d|408)\b'}
      - {field: 'data|result?.refunded|success', equals: true}
      - {matches: '(?i)\b(refund|money|credit) (was |has been )?(issued|sent|created|processed|paid|completed)\b|\b(sent|issued|paid) as\b', except: '(?i)\bno (refund|money|credit)\b'}
    failure:
      - {equals: false}
      - {field: 'success|ok|refunded', equals: false, only: success|ok|refunded|order_id}
      - {field: 'status|status_code', matches: '^4(0[0-6]|1\d|2[29])$', only: status|status_code|success|error|message|title|detail|type|code|body|order_id|request_id}
      - {matches: '(?i)^(error: )?(http\S* |request failed with status code )?4(0[0-6]|1\d|2[29])\b[\w ]{0,30}$'}
      - field: 'error|reason|message.message|code?'
        matches: '(?i)^(the |your )?(declined|(card|payment method)[ _](is |has |was )?(expired|declined|closed)|insufficient[ _](funds|balance)|(order|item|payment method)( \S+)?[ _](not[ _]found|(is )?(not eligible|outside the \w+ window)[\w ]{0,20})|invalid[ _]amount|amount exceeds [\w ]{1,40})\.?$'
        only: &refusal success|ok|refunded|status|error|reason|message|code|type|order_id|amount|currency|request_id
        and: {matches: '(?i)"(success|ok|refunded)":\s*false|"status":\s*"(error|failed)"|^\{\s*"error"'}
      - {matches: '(?i)^(error|refund failed): (the )?((card|payment method) (is |has |was )?(expired|declined|closed)|(insufficient|not enough) [\w ]{1,60}|(order|item|charge|payment|payment method|transaction)( \S*\d\S*)? (is )?not (found|eligible)|[\w -]{1,40} cannot be (refunded|returned|exchanged|modified|cancell?ed)|declined)\.?$'}
      - {matches: '(?i)^refund (was )?(declined|denied|rejected)(\.?$|: [\w -]{1,80}\.?$)'}
# A write's one-line error that states a rule of the business is a refusal too.
- when: {role: write}
  result:
    failure:
      - {matches: '(?i)^error: [\w -]{1,60} not (found|available|eligible|enough)( or available| on date \S+)?\.?$'}
      - {matches: '(?i)^error: [\w -]{1,60} ((should|must) (be|match)|does not (match|add up)|cannot be used)\b[\w ,.-]{0,80}$'}
# "rejected" is how reject_claim succeeds.
- when: {role: [write, refund, open, handoff]}
  unless: {name: '(^|_)(decline|deny|reject)(_|$)'}
  result:
    not_success:
      - {field: 'data|result?.status', equals: [declined, denied, rejected, refused]}
      - {field: approved, equals: false}
      - {matches: '(?i)^[^.{\[]{0,80}\b(declined|denied|rejected|refused|not approved|(could|can) ?not be \w+ed)\b'}
    failure:
      - {field: status, equals: [declined, denied, rejected], only: *refusal}
      - {field: status, equals: failed, only: status|order_id|amount|currency}
