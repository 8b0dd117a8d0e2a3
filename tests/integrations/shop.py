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
