"""The motion feature map: what is normal movement for one camera, and how far a moment is from it."""
