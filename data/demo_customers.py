"""The ids of the synthetic shop's made-up customers. The demo's log has them, and its storefront visits as them."""

# No real shop would choose these, which matters since anybody may visit as one while a demo model is live.
DEMO_CUSTOMERS = tuple(f"pasbr-demo-customer-{number}" for number in range(1, 121))
