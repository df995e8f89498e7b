"""Sound from contact events, by modal synthesis or from samples. See docs/sound.md."""
