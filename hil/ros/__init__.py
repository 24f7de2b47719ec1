"""ROS 1 and ROS 2 behind one small link. The harness never imports ROS: it starts `node` in the Python that has it."""
