"""RViz markers, the browser viewer and sound."""
