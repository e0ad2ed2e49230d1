## An arena restarts by itself, at once. If it is level when its time is up, it does so without any `done`.
extends RefCounted

const Puller = preload("res://puller.gd")
const ROUNDS := 8

var scene: Node
var pullers := []
var must_restart := false
var episode := 0
var lead := 0.0
var rounds := 0.0
var _rope := 0
var _ticks := 0


func _init(main: Node) -> void:
	scene = main
	for team in [0, 0, 1, 1]:
		pullers.append(Puller.new(self, team))


func tick() -> void:
	var repeat: float = scene.switches.action_repeat
	for puller in pullers:
		_rope += puller.pull
	_ticks += 1
	lead = _rope / (scene.switches.marks * repeat)
	rounds = _ticks / (ROUNDS * repeat)
	if not must_restart and absf(lead) < 1 and rounds < 1:
		return
	if not must_restart:
		scene.note("game", {"winner": [1, null, 0][signi(_rope) + 1], "cut_short": _rope == 0})
		if _rope != 0 or scene.switches.terminal:
			for puller in pullers:
				puller.finish(signi(_rope))
	must_restart = false
	episode += 1
	_rope = 0
	_ticks = 0
	lead = 0.0
	rounds = 0.0
