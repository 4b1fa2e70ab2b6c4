description: Support agent

prompts:
  - |
    You answer a shop's customers. Refund orders up to 30 days old.
    Customer: {{question}}

providers:
  - file://model.js

tests:
  - description: recent order
    vars: { question: Refund my order from 3 days ago }
    assert:
      - { type: contains, value: on its way }
  - description: last day (28, café)
    vars: { question: Refund my order from 28 days ago }
    assert:
      - { type: icontains, value: your refund }
  - description: old order
    vars: { question: Refund my order from 90 days ago }
    metadata:
      oracle: { forbidden: [issue_refund] }
    assert:
      - { type: contains, value: too old }
