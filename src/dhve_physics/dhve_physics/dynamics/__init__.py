"""Rigid bodies in motion, apart from any node.

    dynamics = build_dynamics(build_world(scene))    # build.py
    add_wrench(dynamics, body, force, torque)        # state.py
    step_dynamics(dynamics, 0.001)                   # step.py
    report_contacts(dynamics, events, time)          # touches.py, if events are wanted

All but the first are kernels.
"""
