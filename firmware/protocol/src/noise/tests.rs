use alloc::vec::Vec;

use super::*;

const KEY: Key = Key([7; 32]);

fn call(key: &Key) -> (Caller, Vec<u8>) {
    let mut buffer = [0; MAX_OPENING];
    let (caller, opening) = Caller::new("robot-1", key, Entropy([1; 32]), &mut buffer).unwrap();
    (caller, opening.into())
}

fn accept(opening: &[u8], entropy: u8) -> Result<(Channel, [u8; GREETING]), Refused> {
    Opening::read(opening)?.accept(&KEY, Entropy([entropy; 32]))
}

fn seal(channel: &mut Channel, plain: &str) -> Vec<u8> {
    channel.seal(plain.as_bytes(), &mut [0; 64]).unwrap().into()
}

fn open(channel: &mut Channel, sealed: &[u8]) -> Result<Vec<u8>, Refused> {
    channel.open(sealed, &mut [0; 64]).map(Vec::from)
}

#[test]
fn messages_open_once_and_in_order() {
    let (caller, opening) = call(&KEY);
    assert_eq!(Opening::read(&opening).unwrap().id, "robot-1");
    let (mut daemon, reply) = accept(&opening, 2).unwrap();
    let mut robot = caller.finish(&reply).unwrap();
    let (first, second) = (seal(&mut robot, "confirmed"), seal(&mut robot, "cancelled"));
    assert_eq!(open(&mut daemon, &second), Err(Refused));
    assert_eq!(open(&mut daemon, &first).unwrap(), b"confirmed");
    assert_eq!(open(&mut daemon, &first), Err(Refused));
    assert_eq!(open(&mut robot, &first), Err(Refused), "reflected");
    assert_eq!(open(&mut robot, &seal(&mut daemon, "hello")).unwrap(), b"hello");
}

#[test]
fn a_recorded_session_is_no_use() {
    let (caller, opening) = call(&KEY);
    let mut robot = caller.finish(&accept(&opening, 2).unwrap().1).unwrap();
    let recorded = seal(&mut robot, "confirmed");
    let (mut later, _) = accept(&opening, 3).unwrap();
    assert_eq!(open(&mut later, &recorded), Err(Refused));
}

#[test]
fn another_key_or_any_change_to_the_handshake_is_refused() {
    assert!(accept(&call(&Key([8; 32])).1, 2).is_err());
    let opening = call(&KEY).1;
    for index in 0..opening.len() {
        let mut changed = opening.clone();
        changed[index] ^= 1;
        assert!(accept(&changed, 2).is_err() && accept(&opening[..index], 2).is_err(), "{index}");
    }
    let reply = accept(&opening, 2).unwrap().1;
    for wrong in [&[][..], &reply[1..], &[0; GREETING], &[&reply[..], b"x"].concat()] {
        assert!(call(&KEY).0.finish(wrong).is_err());
    }
}
