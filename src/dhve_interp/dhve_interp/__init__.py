"""Prediction, the traffic-control filter and the client interpolator."""
