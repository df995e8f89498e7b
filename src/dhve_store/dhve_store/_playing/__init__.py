"""Play a bag: onto its topics, or as a device."""
