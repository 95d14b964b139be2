"""How the add-on talks to the backend. docs/backend.md describes the protocol."""
