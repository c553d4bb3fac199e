server:
  # Both want a tool to change the lists from inside. What an upload declares is fixed when it is
  # added. The end-to-end specs see these notifications as uploads come and go.
  - server-stateless:sep-2575-server-sends-tools-list-changed-on-subscription
  - server-stateless:sep-2575-server-sends-prompts-list-changed-on-subscription

# The suite also runs scenarios that it does not score. Of those, these fail:
#   tasks-*: the Box does not have the tasks extension.
#   json-schema-2020-12: as on 2025-11-25.
