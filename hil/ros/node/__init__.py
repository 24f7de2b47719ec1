"""What runs in ROS's own Python, on the robot too: 3.8 or later, the standard library, and nothing else of hil."""
