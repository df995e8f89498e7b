# For 'ros2 bag record' and 'ros2 bag play', as --qos-profile-overrides-path.
# It names users 1 to 4. A bag that DHVE records has a qos.yaml for exactly its own topics.

/dhve/world: &stream
  {history: keep_last, depth: 1000, reliability: best_effort, durability: volatile}
/dhve/contacts: *stream
/dhve/target: *stream
/dhve/scene: &latched
  {history: keep_last, depth: 5000, reliability: reliable, durability: transient_local}

/user1/measured_cp: *stream
/user1/measured_cv: *stream
/user1/measured_js: *stream
/user1/measured_cf: *stream
/user1/buttons: *stream
/user1/servo_cf: *stream
/user1/touch: *stream
/user1/shown: *stream
/user1/partners: *stream
/user1/heat: *stream
/user1/link/up: *stream
/user1/link/down: *stream
/user1/link/presence: *stream
/user1/link/peer: *stream
/user1/link/up_sent: *stream
/user1/link/down_sent: *stream
/user1/link/presence_sent: *stream
/user1/device_info: *latched
/user1/operating_state: *latched
/user1/robot_description: *latched

/user2/measured_cp: *stream
/user2/measured_cv: *stream
/user2/measured_js: *stream
/user2/measured_cf: *stream
/user2/buttons: *stream
/user2/servo_cf: *stream
/user2/touch: *stream
/user2/shown: *stream
/user2/partners: *stream
/user2/heat: *stream
/user2/link/up: *stream
/user2/link/down: *stream
/user2/link/presence: *stream
/user2/link/peer: *stream
/user2/link/up_sent: *stream
/user2/link/down_sent: *stream
/user2/link/presence_sent: *stream
/user2/device_info: *latched
/user2/operating_state: *latched
/user2/robot_description: *latched

/user3/measured_cp: *stream
/user3/measured_cv: *stream
/user3/measured_js: *stream
/user3/measured_cf: *stream
/user3/buttons: *stream
/user3/servo_cf: *stream
/user3/touch: *stream
/user3/shown: *stream
/user3/partners: *stream
/user3/heat: *stream
/user3/link/up: *stream
/user3/link/down: *stream
/user3/link/presence: *stream
/user3/link/peer: *stream
/user3/link/up_sent: *stream
/user3/link/down_sent: *stream
/user3/link/presence_sent: *stream
/user3/device_info: *latched
/user3/operating_state: *latched
/user3/robot_description: *latched

/user4/measured_cp: *stream
/user4/measured_cv: *stream
/user4/measured_js: *stream
/user4/measured_cf: *stream
/user4/buttons: *stream
/user4/servo_cf: *stream
/user4/touch: *stream
/user4/shown: *stream
/user4/partners: *stream
/user4/heat: *stream
/user4/link/up: *stream
/user4/link/down: *stream
/user4/link/presence: *stream
/user4/link/peer: *stream
/user4/link/up_sent: *stream
/user4/link/down_sent: *stream
/user4/link/presence_sent: *stream
/user4/device_info: *latched
/user4/operating_state: *latched
/user4/robot_description: *latched
