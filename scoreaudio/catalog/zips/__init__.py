"""Published annotation zips: their layout, and the way back from one to tracks."""
