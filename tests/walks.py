"""Ground truth of crossing walkers, and a tracker's flawed account of them."""

import random


def write_walks(truth_path, tracks_path, seed):
    rng, truth, tracks = random.Random(seed), [], []
    for person in range(1, 9):
        x, y, pace, name = rng.uniform(0, 200), rng.uniform(0, 60), rng.uniform(-3, 3), person
        flag, kind = {7: (0, 8), 8: (0, 9)}.get(person, (1, 1))  # A distractor, and an occluder.
        for frame in range(rng.randint(1, 15), rng.randint(40, 60)):
            x += pace
            truth.append(f"{frame},{person},{x:.1f},{y:.1f},40,100,{flag},{kind},1")
            name += 10 * (rng.random() < 0.04)
            if rng.random() < 0.85 and frame != 30:
                tracks.append(
                    f"{frame},{name},{x + rng.uniform(-12, 12):.1f},{y + rng.uniform(-9, 9):.1f},42,96,1,-1,-1,-1"
                )
    truth_path.write_text("\n".join(truth) + "\n")
    tracks_path.write_text("\n".join(tracks) + "\n")
