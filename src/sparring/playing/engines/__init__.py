"""Play in Unity and Godot, where a whole process is seated at once and the games restart by themselves."""
