# For `mcp-box apply`; see docs/reference/apply.md. Paths are relative to this file.
uploads:
  time_zones: ../examples/time_zones.py

  qr_code:
    source: ../examples/qr_code.py
    policy: { network: none, timeout: 10 }

  time:
    source: pypi:mcp-server-time
    args: [--local-timezone, UTC]
    prefix: time_

  memory:
    source: npm:@modelcontextprotocol/server-memory
    prefix: memory_

  # billing:
  #   source: git+https://git.example.com/team/billing.git@v1.2
  #   entry: billing.server
  #   policy: { secrets: [STRIPE_KEY], network: [api.stripe.com] }
  #
  # vendor:
  #   source: https://tools.example.com/mcp
  #   headers: { Authorization: 'Bearer ${VENDOR_TOKEN}' }
  #   # or: oauth: { client_id: box, client_secret: '${VENDOR_SECRET}', scope: tools }

roles:
  clock: { tools: ['time_*'], rate_limit: 60 }

  # staging-shell:
  #   tools: [run, run_many]
  #   scopes: ['hosts:run']
  #   hosts: ['staging-*']
  #   authors: []

# approval_rules:
#   production: { tools: [run, run_many], hosts: ['prod-*'] }
