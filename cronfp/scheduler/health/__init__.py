"""Whether every job that should be happening is happening, and what to tell of it.

Nothing here does I/O. *Facts* are what is known of a folder at an instant. They give its
*problems*, which last, and which `cronfp status` and the alerts both show. A *notice* is of
something that has happened, such as a missed fire: it is told, but does not last. A *note* is a
fact about a DAG that no record shows. An *alert* is one thing to tell, a *letter* is an alert on
its way to one receiver, and a *message* holds several.

Read `facts`, `notes` and `problems`; then `alerts`, `pacing` and `messages`.
"""
