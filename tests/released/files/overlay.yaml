version: 1
tools:
  getStock:
    aliases: [warehouse count]
    examples: [how full are the shelves]
    summary: Get the units on hand
    resource: inventory
edges:
  - source: listMembers
    target: listOrders
    kind: curated
    evidence: Staff look a member up first
hidden: [purgeOrder]
vocabulary:
  punter: member
weights:
  module_match: 0.5
