## The game's side of the protocol, with the plugin's habits.
extends Node

const Arena = preload("res://arena.gd")

var switches := {
	"journal": "",
	"arenas": 8,
	"marks": 3,  # A team wins by moving the rope so far. With less than 1, games can end twice in a step.
	"info": true,  # Agents state their team, mask, outcome and episode.
	"terminal": false,  # They state their last observation too, and that a tie was cut short.
	"names": false,  # The teams have the policies "left" and "right".
	"old": false,  # As in old plugins there is one space for all agents, and no names or info.
	"hybrid": false,  # There is a continuous action between the two choices.
	"camera": false,
	"crash": -1,  # These three are the number of the step that has the fault.
	"hang": -1,
	"nan": -1,
	"port": 11008,  # The last three come from the command line.
	"env_seed": 1,
	"action_repeat": 2,
}
var _stream := StreamPeerTCP.new()
var _journal: FileAccess
var _arenas := []
var _pullers := []
var _ticks := 0
var _steps := 0
var _due := ""


func _ready() -> void:
	switches.merge(JSON.parse_string(FileAccess.get_file_as_string("res://switches.json")), true)
	for argument in OS.get_cmdline_args():
		if "=" in argument:
			switches[argument.get_slice("=", 0).trim_prefix("--")] = argument.get_slice("=", 1).to_int()
	seed(switches.env_seed)
	note("start", {"arguments": OS.get_cmdline_args()})
	for _number in switches.arenas:
		_arenas.append(Arena.new(self))
		_pullers.append_array(_arenas[-1].pullers)
	_stream.connect_to_host("127.0.0.1", switches.port)
	while _stream.get_status() == StreamPeerTCP.STATUS_CONNECTING:
		_stream.poll()
	_stream.set_no_delay(true)
	if _receive().type == "handshake" and _receive().type == "env_info":
		_describe()


func _physics_process(_delta: float) -> void:
	if _ticks % int(switches.action_repeat) == 0:
		_talk()
	if not is_physics_processing():
		return
	_ticks += 1
	for arena in _arenas:
		arena.tick()


func note(event: String, facts := {}) -> void:
	if not _journal:
		var exists := FileAccess.file_exists(switches.journal)
		_journal = FileAccess.open(switches.journal, FileAccess.READ_WRITE if exists else FileAccess.WRITE)
	facts.merge({"event": event, "pid": OS.get_process_id()})
	_journal.seek_end()
	_journal.store_line(JSON.stringify(facts))
	_journal.flush()


func _describe() -> void:
	var seen := {"obs": {"size": [19], "space": "box"}}
	if switches.camera:
		seen["camera_2d"] = {"size": [3, 5, 6], "space": "box"}
	var done := {"move": {"size": 4, "action_type": "discrete"}}
	if switches.hybrid:
		done["lean"] = {"size": 2, "action_type": "continuous"}
	done["shout"] = {"size": 2, "action_type": "discrete"}
	var message := {"n_agents": len(_pullers), "observation_space": seen, "action_space": done}
	if not switches.old:
		var names := ["left", "right"] if switches.names else ["shared_policy", "shared_policy"]
		message.agent_policy_names = _pullers.map(func(puller): return names[puller.team])
		message.observation_space = _pullers.map(func(_puller): return seen)
		message.action_space = _pullers.map(func(_puller): return done)
	_send("env_info", message)


func _talk() -> void:
	if _due:
		_answer()
	if _due == "reset":  # The game now runs on, with the actions from before the reset.
		_due = ""
		for puller in _pullers:
			puller.draw_cue()
		return
	var message := _receive()
	_due = {"reset": "reset", "action": "step"}.get(message.type, "")
	if message.type == "reset":
		note("reset")
		for arena in _arenas:
			arena.must_restart = true
	elif message.type == "action":
		for place in len(message.action):
			_pullers[place].act(message.action[place])
	else:
		note("quit")
		set_physics_process(false)
		get_tree().quit()


func _answer() -> void:
	var message := {"obs": _pullers.map(func(puller): return puller.draw_cue())}
	if not switches.old:
		message.info = _pullers.map(func(puller): return puller.info())
	if _due == "step":
		message.reward = _pullers.map(func(puller): return puller.reward)
		message.done = _pullers.map(func(puller): return puller.done)
		for puller in _pullers:
			puller.clear()
		_steps += 1
		_fail(message)
	_send(_due, message)


func _fail(message: Dictionary) -> void:
	if _steps == switches.nan:
		print("The rope's length was divided by zero.")
		message.obs[0].obs[0] = NAN
		message.obs[1].obs[0] = INF
	elif _steps == switches.crash:
		print("The rope has snapped.")
		OS.kill(OS.get_process_id())
	elif _steps == switches.hang:
		print("Entering a loop that never ends.")
		OS.delay_msec(600000)


func _send(type: String, message: Dictionary) -> void:
	message.type = type
	_stream.put_utf8_string(JSON.stringify(message, "", false))


func _receive() -> Dictionary:
	var head := _stream.get_data(4)
	if head[0] != OK:
		return {"type": "close"}
	return JSON.parse_string(_stream.get_utf8_string(head[1].decode_u32(0)))
