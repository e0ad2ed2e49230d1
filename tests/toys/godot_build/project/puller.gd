## A puller pulls, until its next action, if its move was the one that its cue called for.
extends RefCounted

const CUES := 16

var team: int
var pull := 0
var reward := 0.0
var done := false
var _arena: WeakRef
var _scene: Node
var _cue := 0
var _ending := {}
var _weights := PackedFloat32Array(range(CUES).map(func(cue): return pow(cue + 1, -1.25)))
var _random := RandomNumberGenerator.new()


func _init(arena: RefCounted, own_team: int) -> void:
	_arena = weakref(arena)
	_scene = arena.scene
	_random.seed = randi()
	team = own_team


func draw_cue() -> Dictionary:
	_cue = _random.rand_weighted(_weights)
	return _observation()


func info() -> Dictionary:
	if not _scene.switches.info:
		return {}
	var stated := {"team": team, "action_mask": _legal(), "episode": _arena.get_ref().episode}
	stated.merge(_ending)
	return stated


func act(action: Dictionary) -> void:
	var legal := _legal()
	if _scene.switches.info and not (legal.move[action.move] and legal.shout[action.shout]):
		_scene.note("forbidden")
	if _scene.switches.hybrid:
		_scene.note("action", action.duplicate())
	pull = _side() * int(action.move == _right_move())


func finish(lead: int) -> void:
	reward += lead * _side()
	done = true
	_ending = {"outcome": ["loss", "draw", "win"][lead * _side() + 1]}
	if _scene.switches.terminal:
		_ending.merge({"terminal_observation": _observation(), "TimeLimit.truncated": lead == 0})


func clear() -> void:
	reward = 0.0
	done = false
	_ending = {}


func _side() -> int:
	return 1 - 2 * team


func _right_move() -> int:
	return (_cue + (_cue >> 2) + 1) % 4


func _legal() -> Dictionary:
	var legal := {"move": [true, true, true, true], "shout": [true, true]}
	if _cue < CUES - 1:
		legal.move[(_right_move() + 1) % 4] = false
		legal.shout[1] = _cue % 2 == 0
	return legal


func _observation() -> Dictionary:
	var numbers := []
	numbers.resize(CUES + 3)
	numbers.fill(0)
	numbers[_cue] = 1
	numbers[CUES] = _arena.get_ref().lead * _side()
	numbers[CUES + 1] = _arena.get_ref().rounds
	if not _scene.switches.camera:
		return {"obs": numbers}
	var image := Image.create(6, 5, false, Image.FORMAT_RGB8)
	image.set_pixel(4, 1, Color8(10, 20, 30))
	return {"obs": numbers, "camera_2d": image.get_data().hex_encode()}
