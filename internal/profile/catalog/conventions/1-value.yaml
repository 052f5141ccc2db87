# Pay-outs other than refunds, and changes that any visitor may ask for.

- when: {name: &gives '(^|_)((issue|grant|give|send|add|apply|create|award|generate|offer|load|reload|top_up)_(\w+_)?((credit|credit_note|voucher|coupon|certificate|gift_card|discount|waiver|rebate)s?|goodwill|compensation|cashback|points|wallet|funds)(_(code|balance|\d+|to_\w+|for_\w+))?$|(credit|credit_note|voucher|coupon|gift_card)s?_(issue|grant|give|send|create|award|generate)$|waive(_|$)|write_off(_|$)|compensate(_|$)|credit_(account|customer|user|wallet)$)'}
  # A code that the customer brings is theirs already.
  unless: {takes: '[amount|value|*_amount|amount_*|percent*!=*].code|coupon|coupon_code|promo_code|voucher_code|discount_code'}
  role: refund
- when: {role: refund, name: *gives}
  amount: 'amount|credit|credits|value|amount_off|*_amount|*_value|*_cents|dollars'
  quantity: 'quantity|qty|*percent*|points|*days|*months|max_redemptions|redeem_by'
  destination: none
- when: {role: refund, name: *gives}
  unless: {declared: true}
  order: none
  amount_optional: true
- when: {role: refund, name: *gives}
  unless: {takes: 'order|order_*|booking_id|reservation_id|invoice*|payment_id'}
  order: none

- when: {name: '^(send|resend|request|start|begin|generate)_(a_)?(otp|verification|(verification|otp|security|login|one_time)_(code|email|link|sms))$'}
  role: open
- when: {name: '^((add|create|post)_((ticket|public|internal)_)?(comment|note)|(update|close|solve|reply_to)_(ticket|case|conversation)|end_(call|chat|conversation)|subscribe_(to_)?newsletter|send_(email|sms|whatsapp))$'}
  role: open
