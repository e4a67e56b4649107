"""What the user hands over: a function, its parameters, its data, and the operators that apply."""
