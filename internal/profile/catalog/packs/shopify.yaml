# Shopify's Admin API, in REST and GraphQL, and the MCP servers built on it.

# Order 7 is also gid://shopify/Order/7.
- id_prefix: '(?i)^gid://shopify/\w+/'

# A refund comes to its transactions, or else to its items and shipping.
- when: {role: refund, takes: ['input|refund?.refund_line_items', 'input|refund?.transactions']}
  unless: {takes: 'input|refund?.amount'}
  amount: 'input|refund?.transactions.*.amount'
  amount_optional: true
  extra: 'input|refund?.shipping.amount|full_refund'
  items: 'input|refund?.refund_line_items.*.line_item_id|id'

- when: {role: [read, write]}
  result:
    order: '**|!refunds.[id|admin_graphql_api_id=gid_shopify_order_*].id|name|admin_graphql_api_id'
    total: 'total_price_set.shop_money.amount'
    refunded:
      - 'total_refunded_set.shop_money.amount'
      - 'refunds.edges|nodes?.*.node?.total_refunded_set.shop_money.amount'
      - 'refunds.edges|nodes?.*.node?.transactions.edges|nodes?.*.node?.[status!=failure|error].amount_set?.shop_money?.amount'
    items:
      id: 'line_items.edges|nodes?.*.node?.id'
      total: 'discounted_total_set|original_total_set.shop_money.amount'
      price: ['discounted_unit_price_set|original_unit_price_set.shop_money.amount']
      discount: 'discount_allocations.*.amount'

- when: {role: [refund, write]}
  result:
    paid: 'data?.refund_create?.refund.total_refunded_set.shop_money.amount'
    success: {field: 'data?.refund_create?.refund.id', matches: '^gid://shopify/'}
    failure: {field: 'data?.refund_create?.[refund!=*].user_errors.*.message', matches: '.', and: {field: 'data?.refund_create?.refund', equals: 'null'}}
