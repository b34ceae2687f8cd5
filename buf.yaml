version: v2
modules:
  - path: protos
  # google/api/*.proto, copied from googleapis-common-protos by tools/generate.py
  - path: build/protos
    lint:
      ignore: [build/protos]
lint:
  use: [STANDARD, COMMENT_MESSAGE, COMMENT_ENUM, COMMENT_RPC, COMMENT_SERVICE]
breaking:
  use: [FILE]
