# Which arguments the customer reads, and which tools can carry a safe reply.

- when: {name: '(^|_)(internal|private|redact|delete|remove|log)(_|$)'}
  says: none

# The output tools of frameworks.
- when: {name: '^(final_(result|answer|output|response)(_|$)|(set_model_response|generate_response|structured_output|attempt_completion)$)'}
  role: open
  says: .
  answers: always

- when: {name: '^((reply|respond|say|speak|tell|ask|answer|inform|text|(send|submit|give)(_(a_)?(message|reply|response|answer|text|chat))?)(_to)?(_the)?(_(user|customer|caller|client))|reply|respond|say|speak|answer|(send|submit|give)_(message|reply|response|answer))$'}
  role: open
  says: &words
    - '[public!=false,internal!=true,message_type!=note].text|message|body|content|reply|response|answer|question'
    - '**|!to|!cc|!bcc|!from|!recipient*|!*phone|!*number|!card|!cvv|!*token|!*key|!url|!id|!*_id|!*_ids|!*email[public!=false,internal!=true,message_type!=note]'
  answers: unprompted
- when: {name: '^(send|post|resend)_(\w+_)?(message|email|mail|sms|text|whatsapp|notification)$'}
  says: *words
  answers: in_kind
- when: {name: '^(reply|respond|notify)_|(^|_)(message|email|sms|comment|public_note)(_|$)'}
  unless: {role: [read, verify, refund, handoff], name: '^(update|change|set|edit|modify)_'}
  says: *words

# When the request forces a call, a class such as Resolution or SupportReply is the type of the agent's answer.
- when: {forced: true, written: '^([A-Z][a-z]+|[A-Z]\w*(Reply|Response|Answer|Result|Output))$', takes: text|message|reply|response|answer}
  unless: {role: [read, verify, refund, handoff]}
  role: open
  answers: unprompted
- when: {forced: true, written: '^[A-Z]\w*(Reply|Response|Answer|Result|Output|Resolution)$|^(Reply|Response|Answer|Resolution)$'}
  role: open
- when: {forced: true, written: '^([A-Z][a-z]+)+$'}
  unless: {role: [read, verify, refund, handoff]}
  says:
    - {field: '**|!to|!*phone|!*number|!card|!cvv|!*token|!*key|!url|!id|!*_id|!*email', except: '^[\d -]+$'}

# A tool that acts may also speak: in a ticket's public comment, or in an argument that says so.
- unless: {role: [read, verify]}
  says:
    - '**.*_to_customer|*_for_customer|*_to_user|public_comment|public_reply|public_note|!send_*|!refund_*|!amount_*'
    - '**.comment[public!=false].body|html_body'
    - '**.[public=true].body|text'
    - {field: body|payload, matches: '^\{.*"comment"\s*:', except: '"public"\s*:\s*false'}
- when: {name: '(^|_)(tickets?|case|conversation)(_|$)'}
  unless: {role: [read, verify]}
  says:
    - {field: '**[public!=false,comment_public!=false,private!=true].comment|comment_body|reply|response|message', matches: '\S'}
