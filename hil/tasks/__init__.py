"""What the robot is to do: starts, endings, features and rewards."""
