"""Games that run in Unity or Godot, in processes of their own."""
