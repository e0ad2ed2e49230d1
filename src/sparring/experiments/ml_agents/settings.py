"""ML-Agents' own keys and defaults. A key of type `Any` is known, and nothing depends on its value."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from sparring.settings import Count, Fraction, NonNegative, Number, Positive, Settings, Whole, parse_count

Decay = Literal["linear", "constant"]
Layers = Annotated[Count, Field(le=64)]
Block = dict[str, Any] | None
WholeOrNone = Annotated[int, BeforeValidator(parse_count), Field(ge=-1)]
"""ML-Agents writes -1 for no seed, and for no limit."""
Text = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) in (int, float) else value)]
_EmptyIfNull = BeforeValidator(lambda value: {} if value is None else value)


class Extrinsic(Settings):
    gamma: Fraction = 0.99
    strength: Number = 1.0
    network_settings: Any = None


class Encoder(Settings):
    hidden_units: Count = 128
    num_layers: Layers = 2
    normalize: Any = None
    vis_encode_type: Any = None
    goal_conditioning_type: Any = None
    deterministic: Any = None
    memory: Any = None


class Curiosity(Settings):
    gamma: Fraction = 0.99
    strength: NonNegative = 1.0
    learning_rate: NonNegative = 3e-4
    encoding_size: Count | None = None
    network_settings: Encoder = Field(default_factory=Encoder)


class RewardSignals(Settings):
    extrinsic: Extrinsic | None = None
    curiosity: Curiosity | None = None
    gail: Any = None
    rnd: Any = None


class Cloning(Settings):
    demo_path: str
    steps: Whole = 0
    strength: NonNegative = 1.0
    batch_size: Count | None = None
    num_epoch: Any = None
    samples_per_update: Any = None


class SelfPlay(Settings):
    save_steps: Count = 20_000
    team_change: Count | None = None
    swap_steps: Count = 2000
    window: Count = 10
    play_against_latest_model_ratio: Number | None = None
    play_against_current_self_ratio: Number = 0.5
    """This is the earlier name of the key above."""
    initial_elo: Number = 1200.0


class BehaviorSettings(Settings):
    """These are one behaviour's keys, laid out flat as in older formats. None is the trainer's default."""

    trainer: str = "ppo"
    max_steps: Count = 500_000
    time_horizon: Count = 64
    keep_checkpoints: Count | None = None
    reward_signals: RewardSignals | None = None
    self_play: SelfPlay | None = None
    behavioral_cloning: Cloning | None = None
    pretraining: Cloning | None = None
    """This is the earlier name of the key above."""

    batch_size: Count | None = None
    buffer_size: Count | None = None
    learning_rate: NonNegative = 3e-4
    learning_rate_schedule: Decay | None = None

    beta: NonNegative = 5e-3
    beta_schedule: Decay | None = None
    epsilon: NonNegative = 0.2
    epsilon_schedule: Decay | None = None
    lambd: Fraction = 0.95
    num_epoch: Count = 3
    shared_critic: bool = False

    tau: Fraction = 0.005
    init_entcoef: Positive = 1.0
    steps_per_update: Positive | None = None
    train_interval: Count = 1
    num_update: Count = 1

    normalize: bool = False
    hidden_units: Count = 128
    num_layers: Layers = 2
    vis_encode_type: Literal["simple", "nature_cnn", "resnet", "match3", "fully_connected"] = "simple"
    use_recurrent: bool = False
    memory_size: Annotated[Count, Field(ge=2)] = 128
    sequence_length: Count = 64

    gamma: Fraction = 0.99
    use_curiosity: bool = False
    curiosity_strength: NonNegative = 0.01
    curiosity_enc_size: Count = 128
    ghost_master_brain: str | None = None
    ghost_num_policies: Count | None = None
    ghost_recent_ckpts_threshold: Count = 10
    ghost_prob_sample_only_recent: Fraction = 0.5

    buffer_init_steps: Any = None
    checkpoint_interval: Any = None
    curriculum: Any = None
    deterministic: Any = None
    even_checkpoints: Any = None
    framework: Any = None
    goal_conditioning_type: Any = None
    init_path: Any = None
    model_path: Any = None
    output_path: Any = None
    reward_signal_num_update: Any = None
    reward_signal_steps_per_update: Any = None
    save_replay_buffer: Any = None
    summary_freq: Any = None
    summary_path: Any = None
    threaded: Any = None
    use_elo_rating: Any = None


class SamplerParameters(Settings):
    value: Number = 0.0
    min_value: Number = 0.0
    max_value: Number = 1.0
    mean: Number = 1.0
    st_dev: Number = 1.0
    intervals: Annotated[tuple[tuple[Number, Number], ...], Field(min_length=1)] = ((0.0, 1.0),)
    seed: WholeOrNone = -1


class Sampler(Settings):
    sampler_type: Literal["constant", "uniform", "gaussian", "multirangeuniform"]
    sampler_parameters: SamplerParameters

    @property
    def intervals(self) -> tuple[tuple[float, float], ...]:
        """Return where its values lie: evenly, or for a Gaussian, within one deviation of the mean."""
        given = self.sampler_parameters
        return {
            "constant": ((given.value, given.value),),
            "uniform": ((given.min_value, given.max_value),),
            "gaussian": ((given.mean - given.st_dev, given.mean + given.st_dev),),
            "multirangeuniform": given.intervals,
        }[self.sampler_type]


class Criteria(Settings):
    measure: Literal["reward", "progress", "elo"] = "reward"
    threshold: Number = 0.0
    behavior: Text | None = None
    min_lesson_length: Whole = 0
    signal_smoothing: Any = None
    require_reset: Any = None


class Lesson(Settings):
    name: str = ""
    value: Number | Sampler
    completion_criteria: Criteria | None = None


class Curriculum(Settings):
    curriculum: Annotated[tuple[Lesson, ...], Field(min_length=1)]

    @model_validator(mode="after")
    def _every_lesson_ends(self) -> "Curriculum":
        for index, lesson in enumerate(self.curriculum[:-1]):
            if lesson.completion_criteria is None:
                raise ValueError(f"curriculum.{index}: every lesson but the last needs completion_criteria")
        return self


class EnvSettings(Settings):
    """These are the keys of `env_settings` that count. With None, Sparring's default stands."""

    model_config = ConfigDict(extra="allow")

    seed: WholeOrNone = -1
    env_path: Text | None = None
    env_args: tuple[Text, ...] | None = None
    base_port: Annotated[Count, Field(le=65535)] | None = None
    num_envs: Count | None = None
    num_areas: Count | None = None
    timeout_wait: Positive | None = None
    max_lifetime_restarts: WholeOrNone | None = None


class PlayerSettings(Settings):
    """These are the keys of `engine_settings`, which are about the Unity player."""

    model_config = ConfigDict(extra="allow")

    no_graphics: bool = False
    no_graphics_monitor: bool = False
    time_scale: Positive | None = None
    width: Count | None = None
    height: Count | None = None
    quality_level: Whole | None = None
    target_frame_rate: WholeOrNone | None = None
    capture_frame_rate: Whole | None = None


class RunSettings(Settings):
    """These are the keys of `checkpoint_settings`, which `learn` reads."""

    run_id: Text = "ppo"
    results_dir: Text = "results"
    initialize_from: Text | None = None
    resume: bool = False
    load_model: bool = False
    """This is the earlier name of the key above."""
    force: bool = False
    inference: bool = False
    train_model: Any = None


class FileSettings(Settings):
    """These are a file's top-level keys, apart from the behaviours that the flat formats put there."""

    behaviors: Block = None
    default_settings: Block = None
    environment_parameters: dict[str, Number | Sampler | Curriculum] | None = None
    parameter_randomization: Any = None
    env_settings: Annotated[EnvSettings, _EmptyIfNull] = Field(default_factory=EnvSettings)
    engine_settings: Annotated[PlayerSettings, _EmptyIfNull] = Field(default_factory=PlayerSettings)
    checkpoint_settings: Annotated[RunSettings, _EmptyIfNull] = Field(default_factory=RunSettings)
    torch_settings: Block = None
    debug: Any = None
