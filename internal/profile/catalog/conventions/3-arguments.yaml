# Plain names for arguments. An API may wrap them all in one, such as "input".

- order:
    - 'input|request|params|data|refund?.order_id|order_number|order_no|order_ref|order_name|order|reservation_id|booking_id|booking_reference|invoice_id|payment_id|transaction_id|subscription_id|charge_id'
    - 'input|request|params|data|refund?.order_ids|orders|order_id.*.order_id|id?'
    - 'id|*_id|!customer_id|!user_id|!member_id|!client_id|!*method_id|!card_id|!request_id|!*idempotency*|!external_id'
  customer:
    - 'input|request|params|data|filter|filters|where?.customer_id|user_id|member_id|client_id|customer_number'
    - {field: 'customer|user.id?', matches: '[\d@]|^cus_'}
    - customer_ids|user_ids.*
  account: account_id|account_number
  currency: [currency|currency_code, {field: ., matches: '([₹₩₫₱₦₺₴₽฿₪]) ?\d'}, {field: ., matches: '\d ?([円원₫₴₽₺₪])'}, {field: ., matches: '^([A-Z]{3}) ?[\d,.]+$'}, {field: ., matches: '^[\d,.]+ ?([A-Z]{3})$'}]
  quantity: quantity|qty
  new_ids: ['*idempoten*', request_id, nonce, receipt]
  minor_keys: '*cents*|cent_*|*_minor*|*_pence'
  ids:
    - field: '**.*_id|*_ids|id|*email|*zip|zip_code|postcode|postal_code|sku|skus|payment_intent|order_number|account_number|tracking_number|flight_number|!*idempoten*|!request_*|!correlation_*|!trace_*|!external_*|!timezone_*|!locale_*|!language_*|!send_*|!notify_*[]'
      except: '(?i)^(n/?a|none|null|unknown|true|false|\d{4}-\d\d-\d\d.*|.*@.*\s.*|.*\s.*@.*)$'
    - {field: '**.payment_method', matches: '^\S*\d\S*$'}
- when: {name: '(^|_)(user|customer|member)$'}
  customer: id

- when: {role: [verify, read]}
  customer: {field: email|email_address|username, matches: '@'}
- when: {role: verify}
  from_customer:
    - field: '**.email|email_address|zip|zip_code|postcode|postal_code|phone|phone_number|pin|otp|code|passcode|*_code|*last_4|*last_four|!country_code'
      except: '(?i)^(n/?a|none|null|unknown)$'

- secret: {field: '**.pin|*_pin|otp|otp_code|totp|passcode|password|*_password|passphrase|one_time_code|verification_code', except: '^(true|false)$'}
  login: {field: '**.email|email_address|phone|phone_number|mobile|mobile_number|username|user_name|login', except: &blank '(?i)^(n/?a|none|null|unknown)$'}
- when: {role: verify}
  secret: '**.code|pin_code|pin_number|security_code|sms_code|auth_code|access_code|mfa_code|secret|security_answer'
  login: {field: '**.order_id|order_number|booking_id|booking_reference|reservation_id|policy_number', except: *blank}

- amount: 'input|request|params|data|refund?.amount|refund_amount|amount_to_refund|credit_amount|total|total_amount|refund_total|value|*amount_cents|amount_in_cents|amount_minor|amount_usd'
  extra:
    - 'shipping_amount|shipping_refund|tax_amount|tip_amount|bonus_amount|goodwill_amount|extra_amount|additional_amount|compensation_amount'
    - {field: 'shipping|shipping_fee|shipping_cost|tax|tip|bonus|goodwill|compensation|store_credit.amount?', matches: '^\W?\d[\d,.]*$'}
  items: ['**.item_id|item_ids|item_names|line_item_id|product_id|sku[]', '**.*items.*.id']
  destination: 'input|request|params|data|refund?.*payment_method|*payment_method_id|refund_method|payout_*|method|*destination*|refund_to|send_to|to|card|card_id|card_number|*_card|*_card_id|to_account*|refund_account*|bank_account*|iban|wallet|wallet_id|wallet_address|recipient|beneficiary|payee|paypal_email|paypal_account|!payout_amount|!payout_id|!payout_currency'

- when: {described: '(?i)\b(not (in )?(cents|minor)|dollars and cents|major[ _-](currency[ _-])?unit)|^[^\n]*in dollars'}
  unit: major
# A mere mention, as in "rounded to whole cents", would make the cap a hundred times too high.
- when: {described: '(?im)(^|\(|, |\b(in|of|as|integer) (\w+ )?)(cents|pence|paise)\b|\b(minor[ _-](currency[ _-])?unit|(smallest|lowest)[ -](currency |common )?(unit|denomination))'}
  unit: minor
