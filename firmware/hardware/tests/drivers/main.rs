mod fakes;

use aye_firmware_hardware::imu::Imu;
use aye_firmware_hardware::lcd::{self, SpiInterface};
use aye_firmware_hardware::servos::Servos;
use aye_firmware_hardware::{Fault, body, power, touch};

use self::fakes::Fake;

#[test]
fn power_comes_up_in_the_vendors_order() {
    let mut bus = Fake::default().chip(0x34, 0x90, &[0x01]).chip(0x58, 0, &[]);
    power::power_up(&mut bus.clone(), &mut bus).unwrap();
    assert_eq!(
        bus.take_log(),
        "34:90=B5 34:97=1C 34:69=35 34:30=3F 34:90=BF 34:94=1C 34:95=1C 34:27=00 34:90=3F \
         58:02=07 58:03=8F 58:04=18 58:05=0C 58:11=10 58:12=FF 58:13=FF 50ms \
         58:03=81 20ms 58:03=83 120ms"
    );
    for (percent, log) in [(0, "34:99=14 34:90=BF"), (255, "34:99=1C 34:90=BF")] {
        power::light_screen(&mut bus, percent).unwrap();
        assert_eq!(bus.take_log(), log);
    }
}

#[test]
fn a_missing_chip_is_a_fault() {
    let mut bus = Fake::default();
    assert_eq!(power::power_up(&mut bus.clone(), &mut bus), Err(Fault));
    assert_eq!(power::battery(&mut bus), Err(Fault));
    assert_eq!(touch::read(&mut bus), Err(Fault));
    assert_eq!(body::start(&mut bus.clone(), &mut bus), Err(Fault));
    assert!(Imu::start(bus.clone(), bus).is_err());
}

#[test]
fn the_battery_is_read_only_if_fitted() {
    for (status, battery) in
        [([0x08, 0x20], Some((88, true))), ([0x08, 0x40], Some((88, false))), ([0x20, 0], None)]
    {
        let mut bus = Fake::default().chip(0x34, 0, &status).chip(0x34, 0xA4, &[88]);
        assert_eq!(power::battery(&mut bus), Ok(battery));
    }
}

#[test]
fn a_touch_loses_its_flag_bits() {
    let read = |registers: [u8; 5]| touch::read(&mut Fake::default().chip(0x38, 2, &registers));
    assert_eq!(read([1, 0x81, 0x0C, 0x10, 0x76]), Ok(Some(([268, 118], 1))));
    assert_eq!(read([0, 0x41, 0x0C, 0x10, 0x76]), Ok(None));
    assert_eq!(read([0xFF; 5]), Err(Fault));
}

#[test]
fn the_body_is_given_time_to_boot_and_lights_each_side() {
    let mut bus = Fake::default().chip(0x6F, 2, &[0x41]).chip(0x6F, 0x0B, &[0xFF, 0xFF]);
    bus.0.borrow_mut().deaf_for = 2;
    body::start(&mut bus.clone(), &mut bus).unwrap();
    assert_eq!(
        bus.take_log(),
        "200ms 200ms 200ms 6F:03=01 6F:0B=FE 6F:09=01 6F:04=20 6F:0C=DF 6F:0A=20 6F:14=00 \
         6F:05=01 6F:24=0C 200ms"
    );
    body::light(&mut bus, [[255, 0, 0], [0, 255, 255]]).unwrap();
    assert_eq!(bus.take_log(), format!("6F:30={}{} 6F:24=4C", "00F8".repeat(6), "FF07".repeat(6)));
}

#[test]
fn the_imu_gets_its_program_and_reads_in_units() {
    let bus = Fake::default()
        .chip(0x69, 0x00, &[0x24])
        .chip(0x69, 0x0C, &[0, 0, 0, 0xF0, 0, 0x10, 0, 0x40, 0, 0, 0, 0])
        .chip(0x69, 0x21, &[0x01]);
    let mut imu = Imu::start(bus.clone(), bus.clone()).unwrap();
    let log = bus.take_log();
    let program: usize =
        log.split(' ').filter_map(|it| it.strip_prefix("69:5E=")).map(str::len).sum();
    assert_eq!(program / 2, 8192);
    assert!(log.ends_with("69:41=02 69:43=00 69:7D=06"), "{log}");
    assert_eq!(imu.read(), Ok(([0.0, -9.80665, 9.80665], [1000.0, 0.0, 0.0])));
}

fn servos(replies: &[&[u8]]) -> (Servos<Fake, Fake>, Fake) {
    let bus = Fake::default();
    bus.0.borrow_mut().replies = replies.iter().map(|it| it.to_vec()).collect();
    (Servos::new(bus.clone(), bus.clone()), bus)
}

const DONE: [&[u8]; 2] = [&[0xFF, 0xFF, 1, 2, 0, 0xFC], &[0xFF, 0xFF, 2, 2, 0, 0xFB]];

#[test]
fn servo_travel_is_clamped() {
    for (angles, packets) in [
        ([0, 250], "FFFF0109032A01CC00C8000033 FFFF0209032A02BC00C8000041"),
        ([i32::MAX, i32::MAX], "FFFF0109032A028C00C8000072 FFFF0209032A034C00C80000B0"),
        ([i32::MIN, i32::MIN], "FFFF0109032A010C00C80000F3 FFFF0209032A028C00C8000071"),
    ] {
        let (mut servos, bus) = servos(&DONE);
        assert_eq!(servos.turn(angles, 200), Ok(()));
        assert_eq!(bus.take_log(), packets);
    }
}

#[test]
fn servo_replies_are_checked() {
    let yaw: &[u8] = &[0xFF, 0xFF, 1, 4, 0, 0x01, 0xCC, 0x2D];
    let pitch: &[u8] = &[0xFF, 0xFF, 2, 4, 0, 0x02, 0xBC, 0x3B];
    let (mut sound, bus) = servos(&[yaw, pitch]);
    bus.0.borrow_mut().unread.extend(b"left over");
    assert_eq!(sound.angles(), Ok([0, 250]));
    let (garbled, overheated) =
        ([0xFF, 0xFF, 1, 4, 0, 0x01, 0xCD, 0x2D], [0xFF, 0xFF, 1, 4, 4, 0x01, 0xCC, 0x29]);
    for wrong in [&[], &yaw[..6], pitch, &garbled, &overheated] {
        assert_eq!(servos(&[wrong, pitch]).0.angles(), Err(Fault), "{wrong:?}");
    }
}

#[test]
fn each_panel_is_set_to_inverted_16_bit_landscape() {
    let (mut bus, mut buffer) = (Fake::default(), [0; 64]);
    let mut delay = Fake::default();
    lcd::ili9342c(SpiInterface::new(bus.clone(), bus.clone(), &mut buffer), &mut delay).unwrap();
    let cores3 = bus.take_log();
    bus = Fake::default();
    let interface = SpiInterface::new(bus.clone(), bus.clone(), &mut buffer);
    lcd::st7789(interface, Fake::default(), &mut delay).unwrap();
    for (log, layout) in [(cores3, "36=08"), (bus.take_log(), "36=60")] {
        for command in [layout, "21=", "3A=55", "11=", "29="] {
            assert!(log.split(' ').any(|it| it == command), "{command} is not in {log}");
        }
    }
}
