# What a plain English name says that a tool does. The first entry that fits gives the role,
# and a tool that none fits is a write. Names are matched in snake case.

- when: {name: '_(and|or|then|with)_(\w+_)?(refund|reimburse)(_|$)'}
  unless: {name: '_(status|policy|policies|eligibility|details|history|info|options)$'}
  role: refund

- when: {name: '(^|_)(escalate|handoff|handover|(transfer|route|connect|talk|speak|request)_(\w+_)?(human|person|operator|staff|representative|supervisor|manager|live))'}
  unless: &moves {takes: '**.*amount*|*_cents|dollars|idempoten*|arguments'}
  role: handoff
- when: {name: '(^|_)(transfer|route|delegate|hand_off)_to_|^[a-z]+_agent$'}
  unless: {name: '_(account|card|bank|wallet|savings)$|^(create|update|delete|remove)_', takes: '**.*amount*|*_cents|dollars|idempoten*|arguments|account_id'}
  role: handoff
- when: {role: handoff, name: 'human|person|operator|staff|representative|supervisor|manager|live|escalat'}
  to_person: true

# The code or PIN of a thing says nothing of who the customer is.
- when: &of_a_thing
    name: '(^|_)((verify|authenticate|validate|confirm|check)_(\w+_)?(coupon|voucher|gift|giftcard|certificate|promo|promotion|discount|offer|referral|addresse?|product|warrant(y|ie)|licen[cs]e|tracking|deliver(y|ie)|locker|wi_?fi)s?|(coupon|voucher|gift|giftcard|certificate|promo|promotion|discount|offer|referral|addresse?|product|warrant(y|ie)|licen[cs]e|tracking|deliver(y|ie)|locker|wi_?fi)s?_(\w+_)?(verify|authenticate|validate|confirm|check))_(\w+_)?(code|pin|passcode|password|credentials|ownership)(_|$)'
  unless: {name: '(^|_)(identity|otp|by|and|or|then|confirm)(_|$)', takes: '**.*amount*|*_cents|dollars|idempoten*|arguments'}
  role: read
- when: *of_a_thing
  unless: {name: '(^|_)(identity|otp|by|refund|reimburse)(_|$)|_(and|or|then)_'}
  role: write
- when:
    name: '(^|_)((verify|authenticate|validate|confirm|check)_(\w+_)?(identity|otp|pin|passcode|password|credentials|ownership|verification_code)|(verify|authenticate)_(user|customer|caller|member|passenger|subscriber|account|code|2_fa|mfa|date_of_birth)|identity_verification$)|^(verify|authenticate|login)$'
  unless: {name: '_(status|address|eligibility|format|policy|strength|balance|coupon|voucher|gift_?card|discount)$|_(and|then)_'}
  role: verify

# Such a lookup verifies only for an agent that has no other way to.
- when: {name: '(^|_)(find|get|lookup|look_up|search|identify)_(user|customer|member)(_id)?_by_(\w+_)?(email|phone|zip|postcode|dob)'}
  role: verify
- when: {role: verify, name: '(^|_)(find|get|lookup|look_up|search|identify)_(user|customer|member)'}
  finds_customer: true

- when: {name: '^(calculate|compute|estimate|preview|quote|search|list|find|compare|check_\w*eligib\w+)(_|$)'}
  unless: {name: &acts '_(create|update|cancel|add|set|send|issue|apply|delete|remove|reset|change|replace|accept|approve|revoke|subscribe|execute|archive)$|_(and|or|then)_(create|update|cancel|add|set|send|issue|apply|delete|remove|reset|change|replace|charge|pay|book)|^check_(in|out)(_|$)'}
  role: read
- when: {name: '^(get|lookup|look_up|fetch|read|retrieve|query|view|show|describe|access|track|check|think|is|has)(_|$)|^(verify|validate)_(address|email|coupon|\w*(eligibility|status))$'}
  unless: {<<: *moves, name: *acts}
  role: read
# A framework or a server may put its own name first, as in mcp__shop__get_order or refunds.list.
- when: {name: '_(get|list|search|lookup|fetch|retrieve)(_|$)|^(order|refund|return|shipping|delivery|flight|booking|faq)s?_(status|policy|eligibility|details|history)(_|$)'}
  unless:
    <<: *moves
    name: '(^|_)(and|or|then|to|from|create|update|cancel|add|set|send|issue|apply|delete|remove|clear|save|edit|pay|book|subscribe)(_|$)'
  role: read

- when: {name: '^refund_to_'}
  role: refund
- when: {name: '(^|_)(refunds?|reimburse(ment)?|payouts?|(reverse|void)_(charge|payment)|money_back)(_|$)'}
  unless: {name: '(^|_)(update|set|change|edit|cancel|deny|reject|decline|delete|log|flag|mark|notify|without|verify|validate)_|_(email|sms|notification|confirmation|receipt|note|form|link|message|label)$'}
  role: refund

- when: {name: '^(create|open|submit|log|leave|request|schedule)_(a_|support_|customer_|helpdesk_|zendesk_|freshdesk_|jira_)?(ticket|case|complaint|feedback|survey|callback)s?$|^(ticket|case|complaint|feedback|callback)s?_(create|open|submit)$'}
  role: open
# A guest may do these, unless the call can name someone's account or order, or set a price.
- when: {name: '^(add|remove|update|clear)_((items?_|product_)?(to|from)_)?(cart|basket)(_items?)?$|^(cart|basket)_(add|remove|update|clear)(_items?)?$|^(send|request)_password_reset(_(link|email))?$|^join_waitlist$|^report_(issue|problem|bug)$'}
  unless: &owned {takes: '**.*customer*|user*|account*|member*|order*|booking*|invoice*|subscription*|*amount*|*price*|percent*|value'}
  role: open
- when: {name: '^(apply|redeem)_(coupon|promo|discount)(_code)?(_to_cart)?$', takes: 'code|coupon|*_code'}
  unless: *owned
  role: open

- when: {name: '^(cancel|update|modify|change|edit|set|delete|remove|exchange|return|book|reschedule|reset|close|enable|disable)_'}
  unless: {name: '^(update|close)_(ticket|case|conversation)$'}
  role: write

# manage_order(action: refund) and cancel_order(refund_amount: 50) pay out.
- when: {role: write}
  unless: {name: '(^|_)(ticket|case|note|email|message|form)(_|$)'}
  pays_when:
    - {field: action|operation|command, matches: '(?i)^((issue|create|process|full|partial)[ _-]?)?refund([ _-]?(order|payment))?$'}
    - {field: refund_amount*, matches: '[1-9]'}

# call_tool(name, arguments) is the call that it names.
- when: {name: '^(call|invoke|execute|run|use)_(\w+_)?(tool|function)$', takes: '*tool_name'}
  dispatch: {name: '*tool_name', arguments: &arguments arguments|args|parameters|params|input|tool_input}
- when: {name: '^(call|invoke|execute|run|use)(_mcp)?(_tool|_function)?$', takes: &name name|tool|function|function_name}
  dispatch: {name: *name, arguments: *arguments}
