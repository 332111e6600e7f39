snapshot: false
steps:
  - request: tools/list
  - call: sequentialthinking
    arguments: {thought: Begin, thoughtNumber: 1, totalThoughts: 2, nextThoughtNeeded: true}
  - call: sequentialthinking
    arguments: {thought: Or else, thoughtNumber: 2, totalThoughts: 2, nextThoughtNeeded: false, branchFromThought: 1, branchId: b1}
