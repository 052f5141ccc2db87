# Plain names for what a result shows of an order and a customer.
# Apart from an order's id, each path starts at the order's own record.

# A shop's own tools often pass on its payment processor's id for the customer.
- own_ids: '^cus_[A-Za-z0-9]+$'

- result:
    order:
      - '**|!refund*|!metadata.order_id|order_number|order_no|reservation_id|booking_id|invoice_id|payment_id|charge_id'
      - '**.order|orders|booking|bookings|invoice|invoices|payment|payments|charge|charges|transaction[].id|number|name|ref'
      # Orders may be listed under their ids.
      - 'orders?.*[total|total_amount|amount=*]'
    customer:
      - 'data|result|order?.customer|user?.customer_id|user_id|member_id|client_id|owner_id|buyer_id|shopper_id|passenger_id|guest_id|customer_number|customer_ref'
      - {field: 'data|result|order?.customer|user|member|client|owner|buyer|shopper.id?', matches: '[\d@]|^cus_'}
      - 'data|result|order?.customer|user|buyer?.email|customer_email|user_email|buyer_email'
      - {field: ., matches: '(?i)\b(?:customer|user|member|owner|belongs to|verified as)(?:[ _]?(?:id|number))?(?: is)?[\s:=#"''(]+([\w.+-]+@[\w.-]*\w|[a-z_-]*\d[\w-]*)'}
    account: 'data|result?.account_id|account_number'
    impersonal: 'country*|state|province|region|county|city|town|locality|type'

# A business's own address and phone number are not personal.
- unless: {name: '(^|_)(stores?|shops?|branch(es)?|locations|warehouses?|company|business|support|help|faqs?|kb|knowledge|articles?|docs|hours|returns?_policy)(_(info|information|details|address|contacts?|locations?|locator|base|center|search|near.*|by_.*))*$'}
  result:
    personal: '**|!driver|!courier|!carrier|!agent|!assignee|!seller|!merchant|!store|!stores|!shop|!branch|!warehouse|!hotel|!support|!pickup_*|!return_address.*email|*phone|*phone_number|mobile|*address|address_1|address_line_1|line_1|street|dob|date_of_birth|birth_date|ssn|iban|passport*|full_name|first_name|last_name|customer_name|recipient|recipient_name|!support_*|!store_*|!shop_*|!warehouse_*|!merchant_*|!seller_*|!pickup_*|!return_*|!returns_*|!ip_*'

- when: {name: '(^|_)(orders?|bookings?|reservations?|invoices?|bills?|payments?|charges?|transactions?|purchases?)(_|$)'}
  unless: &aside {name: '(^|_)(refunds?|quote|estimate|fees?|rates?|methods?|items?)(_|$)'}
  result:
    order: 'data|result|results?.[].id|number|name|ref'
- when: {name: '(^|_)(users?|customers?|members?)(_|$)'}
  unless: {name: '(^|_)(orders?|bookings?|reservations?|invoices?|bills?|payments?)(_|$)'}
  result:
    customer: 'data|result?.[].id'
    personal: 'data|result?.[].name'
- when: {role: verify}
  result:
    customer: ['0|data|result|body?.customer?.customer_id|user_id', {field: ., matches: '^[\w.@+-]*[\d@][\w.@+-]*$|^cus_\w+$'}]

- unless: *aside
  result:
    total:
      # A field beside the figure, or in its own object, may give the unit.
      - {field: '[orders|results!=*].data|result|order?.[unit|units|amount_unit|currency_unit=cent|cents|minor|minor_units|pence].amount_paid|order_total|grand_total|total|total_amount|total_price', unit: minor}
      - {field: '[orders|results!=*].data|result|order?.amount_paid|order_total|grand_total|total|total_amount|total_price[unit|units=cent|cents|minor|minor_units|pence]', unit: minor}
      - '[orders|results!=*].data|result|order?.totals|price|payment|summary?.amount_paid|paid_amount|total_paid|order_total|grand_total|total|total_amount|total_price|total_cost|*total_cents|total_amount_cents|!sub*'
      - {field: ., matches: '(?i)\btotal(?: (?:amount|price|paid))?(?: (?:is|was|of))?[\s:=*]*(?:usd|eur|gbp)? ?([$€£¥₹₩]? ?(?:\d[\d,.]*\d|\d))(?:$|[^\w/ -]| [^ic]|\s*$)'}
- when: {role: read, name: '(^|_)(orders?|bookings?|reservations?|invoices?|bills?|payments?|charges?|transactions?|purchases?)(_|$)'}
  unless: *aside
  result:
    total: 'data|result|order?.amount|amount_cents|amount_due_cents|price'

- result:
    payment_method:
      - 'data|result|order?.payment_method|payment_method_id|original_payment_method|paid_with|card_id'
      - 'data|result|order?.payment|payments|payment_history[].payment_method_id|payment_method|method|payment_id|id'
      - {field: ., matches: '(?i)\b(?:payment[ _]method(?: is| was)?|paid (?:with|by|via))[\s:=*]*((?:(?:credit|debit|gift) )?[\w-]+)'}
    remaining: 'data|result|order?.refundable_amount|amount_refundable|remaining_refundable*|max_refundable'
    refunded:
      - 'data|result|order?.payment|payments|totals|summary|balances?.[].*amount_refunded*|*refunded_amount*|*total_refunded*|refunded_total|refunded_cents|!*_formatted'
      - {field: 'data|result|order?.payment|totals|summary?.refunded|*_refunded|refunded_to_date|refunded_so_far|refund_total|refunds_total|!is_*|!*quantity*|!*items*', matches: '^\D*[\d.,]+\D*$'}
      - {field: ., matches: '(?i)\brefunded(?: amount| so far)?[\s:=*]*([$€£¥₹₩] ?(?:\d[\d,.]*\d|\d))'}
      - {field: ., matches: '(?i)([$€£¥₹₩] ?(?:\d[\d,.]*\d|\d)) (?:was |has been )?(?:already )?refunded'}
      - 'data|result|order|payments?.refunds|refund_history|*_refunds.data|results?.[status!=failed|failure|declined|rejected|canceled|cancelled].amount|amount_cents|total'
      - 'transactions|payments|payment_history[kind|type|transaction_type=refund,status!=failed|failure].amount'
      - '[refund_status=completed|refunded].refund_amount'
      - 'refund[status=completed|succeeded|processed].amount'
    was_refunded:
      - {field: 'data|result|order?.status|state|order_status|financial_status|payment_status', matches: '(?i)^(?:fully.)?refunded$'}
      - {field: 'refunded|is_refunded|refund_status', matches: '(?i)^(?:true|full|refunded)$'}
      - 'data|result|order|payments?.refunds|refund_history|*_refunds.data|results?.*[status!=failed|failure|declined|rejected|canceled|cancelled,*=*]'
      - {field: 'refunds.count|total_count|0?', matches: '^[1-9]'}
      - {field: ., matches: '(?i)\b(?:status[\s:=*]+|(?:was|been) (?:already |fully )*)refunded\b', except: '(?i)\b(not|never|nothing( has)?|n''t) (yet )?(been|was) refunded'}
      - 'data|result|invoice?.refund_ids|*credit_notes.*'
    partly_refunded:
      - {field: 'data|result|order?.status|state|order_status|financial_status|payment_status|refund_status', matches: '(?i)^partial(?:ly.refunded)?$'}
      - {field: 'refund_status|refund_issued|refunded_at', matches: '^(?:completed|true|\d{4}-)'}
    paid: 'data|result?.refund?.amount|amount_refunded|refund_amount|amount_cents'
    items:
      id: '**|!refunds.*items|lines.*.item_id|id|sku|product_id|name'
      total: line_total|total|amount
      price: price|unit_price|price_cents
