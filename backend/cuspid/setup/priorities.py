"""What gives way to what, as the force with which each goal resists a miss of one millimetre.

Moving a tooth a millimetre meets a force of about one, so every goal comes before least movement.
"""

CAP = 50_000.0
SOLID_NEIGHBOURS = 10_000.0  # under the caps, since teeth may overlap at the start
ARCH_SHAPE = 4000.0
CLEAR_BITE = 2000.0
ALIGNMENT = 1000.0
CROWDING = 500.0
OVERBITE = 400.0
OVERJET = 400.0
LEVEL = 300.0
MIDLINE = 300.0
STEADY_PLANE = 200.0
CLOSED_CONTACT = 150.0
BACK_TEETH_MEET = 100.0
ARCHES_FIT = 100.0
SOUND_ENAMEL = 15.0

LOCKED_SHARE = 0.1  # a locked tooth draws the arch toward itself, but does not bend it
