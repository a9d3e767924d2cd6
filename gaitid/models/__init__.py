"""What is learned from people who are not enrolled: training, the network, and model files."""
