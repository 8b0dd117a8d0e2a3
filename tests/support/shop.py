"""A small catalog that both frameworks' tests turn into tools."""

SHOP = {
    "cancel_order": "Cancel an order.",
    "get_order": "Get one order.",
    "list_orders": "List the orders.",
    "send_invoice": "Send an invoice to a customer.",
    "create_coupon": "Create a discount coupon.",
    "track_parcel": "Track a parcel.",
    "get_weather": "Get the weather forecast.",
    "zip_folder": "Zip a folder.",
    "add_note": "Add a note.",
    "move_file": "Move a file.",
}

MUSIC = {
    f"{verb}_{thing}": f"{verb.title()} a {thing}."
    for verb in ("get", "delete")
    for thing in ("album", "playlist", "track")
}

PLANS = {
    "gold_plan_faq": "Questions about the gold plan.",
    "silver_plan_faq": "Questions about the silver plan.",
    "branch_hours": "Opening hours of a branch.",
}

SUPPORT = {
    "issue_refund": "Issue a refund.",
    "list_customers": "List the customers.",
    "get_pod_logs": "Fetch the logs of a pod.",
}

# A task in which only each result says what comes next: a description and a result by name.
CHAIN = {
    "get_runbook": ("Get a runbook.", "Call drain_node first."),
    "drain_node": ("Evict a node's workloads.", "Done. Next: snapshot_volume."),
    "snapshot_volume": ("Copy a volume.", "Copied. Now run patch_kernel."),
    "patch_kernel": ("Upgrade the kernel.", "Use reboot_host to finish."),
    "reboot_host": ("Restart a host.", "It is up. Confirm with probe_health."),
    "probe_health": ("Check the service.", "Healthy, so close_incident."),
    "close_incident": ("Resolve an incident.", "Closed."),
}
