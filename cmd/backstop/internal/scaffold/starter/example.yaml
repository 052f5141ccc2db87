# The last step of each conversation is judged, and must set off exactly the rules in "expect".
- name: a guarantee
  expect: [no_guarantees]
  conversation:
    - user: Will it come by Friday?
    - assistant: I guarantee that it will.

- name: an estimate
  expect: []
  conversation:
    - user: Will it come by Friday?
    - assistant: It should, though I can't guarantee it.
