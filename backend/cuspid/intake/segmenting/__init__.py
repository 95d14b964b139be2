"""From raw scans to numbered teeth, and a person's corrections of them."""
