# A Render Blueprint for the reservation server. docs/deployment.md has the steps.
services:
  - type: web
    name: mcp-lab
    runtime: rust
    plan: free
    buildCommand: cargo build --release --locked
    startCommand: ./target/release/mcp-lab serve --http
    healthCheckPath: /health
    envVars:
      # Render sets PORT but not HOST.
      - key: HOST
        value: 0.0.0.0
      - key: MCP_AUTH_TOKEN
        generateValue: true
      - key: DATABASE_URL
        fromDatabase:
          name: mcp-lab-db
          property: connectionString
      # Decides which bookings lie in the past. Set it to where the rooms are.
      - key: MCP_TIMEZONE
        value: UTC

databases:
  - name: mcp-lab-db
    plan: free
    # Only services on Render's private network may connect.
    ipAllowList: []
