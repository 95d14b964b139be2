"""What gives way to what, as the force with which each goal resists a miss of one millimetre.

Moving a tooth a millimetre meets a force of about one, so every goal comes before least movement.
"""

CAP = 50_000.0
SOLID_NEIGHBOURS = 10_000.0
ARCH_SHAPE = 4000.0
CLEAR_BITE = 3000.0
LEVEL = 1500.0
ALIGNMENT = 1000.0
CROWDING = 500.0
OVERBITE = 400.0
OVERJET = 300.0
MIDLINE = 300.0
STEADY_PLANE = 200.0
CLOSED_CONTACT = 150.0
BACK_TEETH_MEET = 100.0
ARCHES_FIT = 50.0
EVEN_IPR = 40.0
SOUND_ENAMEL = 15.0

# A locked tooth's goals count for less: it draws the arch toward itself, but does not bend it.
LOCKED_FRONT_SHARE, LOCKED_BACK_SHARE = 0.1, 0.3
