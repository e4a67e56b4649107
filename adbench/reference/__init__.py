"""The truth: a program in high precision, and its derivatives by differences. It holds no derivative rule."""
