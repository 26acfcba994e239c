# The tool that the examples call.
tools:
  - name: refund
    description: Pay money back for an order.
    class: financial
    executor: caller
    # amount: cents  # With this, a grant can cover refunds up to limits that you set.
    schema:
      type: object
      required: [order, cents]
      additionalProperties: false
      properties:
        order: {type: string}
        cents: {type: integer, minimum: 1}
