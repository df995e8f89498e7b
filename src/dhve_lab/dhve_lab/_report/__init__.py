"""From bags to the page of `dhve report`."""
