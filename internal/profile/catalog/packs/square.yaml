# Square's API and MCP server. Square's money is an object under a key that ends in _money, in minor units.

- when: {name: '(^|_)make_api_request$', takes: service}
  dispatch: {name: [service, method], arguments: request}
- when: {via: &server '(^|_)make_api_request$'}
  own_ids: '^[0-9A-Z]{8,}$'
- when: {via: *server, name: '^[a-z_]+?_(get|list|search|retrieve|batch_get|batch_retrieve|calculate)(_|$)'}
  role: read
- when: {via: *server, name: '^refunds_refund_payment$'}
  role: refund

- when: {name: 'gift_?card_?activit(y|ies)(_|$)', takes: gift_card_activity}
  role: write
  pays_when: {field: gift_card_activity.type, matches: '.', except: '(?i)^(redeem|clear_balance|deactivate|adjust_decrement|block|unblock)$'}
  order: none
  amount: {field: 'gift_card_activity.*_details.amount_money.amount', unit: minor}

- when: {takes: amount_money}
  order: payment_id
  amount: {field: amount_money.amount, unit: minor}

- when: {role: [read, write]}
  result:
    order: '**|!refunds.[total_money|amount_money=*,location_id=*].id'
    total: {field: total_money|amount_money.amount, unit: minor}
    refunded:
      - {field: refunded_money.amount, unit: minor}
      - {field: 'refunds[status!=failed|rejected].amount_money.amount', unit: minor}

- when: {role: [refund, write]}
  result:
    success: {field: 'refund[amount_money=*].status', equals: [PENDING, COMPLETED]}
    failure:
      - {field: 'refund[amount_money=*].status', equals: [REJECTED, FAILED]}
      - {field: '[refund!=*].errors.*.category', equals: [INVALID_REQUEST_ERROR, REFUND_ERROR, AUTHENTICATION_ERROR, RATE_LIMIT_ERROR]}
