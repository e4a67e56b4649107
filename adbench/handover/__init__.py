"""What a user takes home: a prepared function, the fastest one, or exported code."""
