repo:
  namespace: hta
  api: v2.0
