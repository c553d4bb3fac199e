server:
  # Both want a tool to change the lists from inside. What an upload declares is fixed when it is
  # added. The end-to-end specs see these notifications as uploads come and go.
  - server-stateless:sep-2575-server-sends-tools-list-changed-on-subscription
  - server-stateless:sep-2575-server-sends-prompts-list-changed-on-subscription

# The suite also runs scenarios that it does not score. Of those, json-schema-2020-12 fails, as on
# 2025-11-25. The spec checks that the tasks-* ones pass.
