"""Files as Unity's demonstration recorder writes them."""

from toys.unity_build import wire


def write_demo(path, behaviour, episodes, converted=False, version=1):
    """An episode is a list of (readings, choices, values), or of those and a mask of what is forbidden."""
    records, nothing = [], ([0] * len(behaviour.branches), [0.0] * behaviour.continuous)
    for number, episode in enumerate(episodes):
        actions = [nothing, *(step[1:3] for step in episode)]
        for place, (readings, choices, values, *mask) in enumerate(episode):
            record = wire.nested(1, readings, *(wire.integers(11, each) for each in mask))
            if converted:
                done = wire.nested(1, wire.integer(8, number and not place))
                records.append(
                    record + done + wire.nested(2, wire.nested(1, wire.floats([*choices, *values])))
                )
            else:
                records.append(record + _action(*actions[place]))
        if not converted:
            records.append(wire.nested(1, readings, wire.integer(8, True)) + _action(*actions[-2]))
    records += [wire.nested(1, readings)] * converted
    header = wire.integer(1, version) + wire.text(2, "recording") + wire.integer(3, len(records))
    messages = map(_counted, [behaviour.announcement(old=converted), *records])
    path.write_bytes(_counted(header).ljust(33, b"\0") + b"".join(messages) + b"\x4b\x0astray")
    return path


def _action(choices, values):
    return wire.nested(2, wire.nested(6, wire.floats(values)), wire.integers(7, choices))


def _counted(message):
    return wire.varint(len(message)) + message
