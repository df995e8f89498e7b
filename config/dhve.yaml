# Parameters of every topology, as a ROS 2 parameter file. To change them, copy the parts you want
# into a file of your own and pass it as config:=FILE, or give one as node.parameter:=value.
# `dhve parameters` lists them all.

/**/executor:
  ros__parameters:
    priority: 50
    lock_memory: true
    catch_up_s: 0.1

/**/filter:
  ros__parameters:
    traffic: perceptual
    weber: 0.25

/**/interpolator:
  ros__parameters:
    interpolation: linear
    interval_ms: adaptive
