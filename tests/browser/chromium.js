// Drives headless Chromium by its DevTools protocol, over a pipe: no port and no other package.
'use strict';

const {spawn} = require('child_process');
const {once} = require('events');
const fs = require('fs');
const {pathToFileURL} = require('url');

const DESK = {width: 1320, height: 800, mobile: false, suffix: ''};
const PHONE = {width: 375, height: 600, mobile: true, suffix: '-phone'};
const NIGHT = {...DESK, isDark: true, suffix: '-dark'};
const MODIFIERS = {ctrl: 2, shift: 8};

class Chromium {
  constructor(profileFolder) {
    const flags = ['--headless', '--disable-gpu', '--disable-quic', '--no-first-run',
      '--disable-background-networking', '--disable-component-update', '--disable-sync',
      '--disable-dev-shm-usage', '--hide-scrollbars', '--remote-debugging-pipe',
      `--user-data-dir=${profileFolder}`];
    if (process.getuid() === 0) flags.push('--no-sandbox'); // it will not start as root otherwise
    this.process = spawn(process.env.CHROMIUM || 'chromium', flags,
      {stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe']});
    this.calls = new Map();
    this.lastId = 0;
    this.problems = [];
    this.onLoad = () => {};

    let log = '';
    let unread = '';
    this.process.stderr.on('data', (text) => { log += text; });
    this.process.stdio[4].setEncoding('utf8').on('data', (text) => {
      const messages = (unread + text).split('\0');
      unread = messages.pop();
      messages.forEach((message) => this.receive(JSON.parse(message)));
    });
    this.exited = once(this.process, 'exit').then(() =>
      this.calls.forEach(({reject}) => reject(new Error(`Chromium ended:\n${log}`))));
  }

  receive({id, result, error, method, params}) {
    const call = this.calls.get(id);
    this.calls.delete(id);
    if (call && error) call.reject(new Error(error.message));
    else if (call) call.resolve(result);
    else if (method === 'Page.loadEventFired') this.onLoad();
    else if (method === 'Runtime.exceptionThrown')
      this.problems.push(params.exceptionDetails.exception.description);
    else if (method === 'Runtime.consoleAPICalled')
      this.problems.push(`console.${params.type}: ${params.args.map((arg) => arg.value)}`);
    else if (method === 'Log.entryAdded' && ['error', 'warning'].includes(params.entry.level))
      this.problems.push(params.entry.text);
    else if (method === 'Network.requestWillBeSent' && params.type !== 'Document' &&
      !params.request.url.startsWith('data:'))
      this.problems.push(`the page asked for ${params.request.url}`);
  }

  send(method, params = {}) {
    const id = ++this.lastId;
    const message = JSON.stringify({id, method, params, sessionId: this.session});
    this.process.stdio[3].write(`${message}\0`);
    return new Promise((resolve, reject) => this.calls.set(id, {resolve, reject}));
  }

  async start() {
    const {targetId} = await this.send('Target.createTarget', {url: 'about:blank'});
    this.session = (await this.send('Target.attachToTarget', {targetId, flatten: true})).sessionId;
    for (const domain of ['Page', 'Runtime', 'Log', 'Network']) await this.send(`${domain}.enable`);
  }

  async stop() {
    this.session = undefined;
    this.send('Browser.close').catch(() => {}); // it may end before it answers
    await this.exited;
  }

  async use(screen) {
    const {width, height, mobile, isDark} = this.screen = screen;
    await this.send('Emulation.setEmulatedMedia',
      {features: [{name: 'prefers-color-scheme', value: isDark ? 'dark' : 'light'}]});
    await this.send('Emulation.setDeviceMetricsOverride',
      {width, height, mobile, deviceScaleFactor: 1});
    await this.send('Emulation.setTouchEmulationEnabled', {enabled: mobile, maxTouchPoints: 2});
    await this.settle();
  }

  async open(path) {
    const loaded = new Promise((resolve) => { this.onLoad = resolve; });
    await this.send('Page.navigate', {url: pathToFileURL(path).href});
    await loaded;
    await this.settle();
  }

  /** Calls a function inside the page. */
  async call(inPage, ...args) {
    const expression = `(${inPage})(...${JSON.stringify(args)})`;
    const {result, exceptionDetails} = await this.send('Runtime.evaluate',
      {expression, returnByValue: true, awaitPromise: true});
    if (exceptionDetails) throw new Error(`${result.description}\nin ${inPage} with ${args}`);
    return result.value;
  }

  /** Waits until what was asked for is drawn. */
  settle() {
    return this.call(async () => {
      for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
    });
  }

  /** Of each visible element that matches. */
  texts(selector) {
    return this.call((query) => [...document.querySelectorAll(query)]
      .filter((element) => !element.closest('[hidden]'))
      .map((element) => element.textContent), selector);
  }

  /** Scrolls to an element, and gives the point at those shares of its width and height. */
  async pointIn(selector, across = 0.5, down = 0.5) {
    const box = await this.call((query) => {
      const element = document.querySelector(query);
      element.scrollIntoView({block: 'center'});
      return element.getBoundingClientRect().toJSON();
    }, selector);
    await this.settle();
    return {x: box.x + across * box.width, y: box.y + down * box.height};
  }

  async mouse(type, point, {held, ...more} = {}) {
    await this.send('Input.dispatchMouseEvent',
      {type, ...point, modifiers: MODIFIERS[held] || 0, ...more});
    await this.settle();
  }

  /** Gives what the tooltip then says. */
  async hover(point) {
    await this.mouse('mouseMoved', point);
    return (await this.texts('#tooltip')).join();
  }

  async drag(from, to, held) {
    await this.mouse('mousePressed', from, {held, button: 'left', clickCount: 1});
    await this.mouse('mouseMoved', to, {held, button: 'left', buttons: 1});
    await this.mouse('mouseReleased', to, {held, button: 'left', clickCount: 1});
  }

  async click(selector) {
    const point = await this.pointIn(selector);
    await this.drag(point, point);
  }

  async press(key) {
    await this.send('Input.dispatchKeyEvent',
      {type: 'keyDown', key, windowsVirtualKeyCode: key === 'Tab' ? 9 : 0});
    await this.settle();
  }

  /** Each finger is the point at which it lands and, if it moves, that at which it lifts. */
  async touch(...fingers) {
    const steps = fingers.some((finger) => finger.length > 1) ? 4 : 0;
    for (let step = 0; step <= steps; step++) {
      const touchPoints = fingers.map(([from, to = from], id) =>
        ({id, x: from.x + (to.x - from.x) * step / (steps || 1), y: from.y}));
      await this.send('Input.dispatchTouchEvent',
        {type: step ? 'touchMove' : 'touchStart', touchPoints});
      await this.settle();
    }
    await this.send('Input.dispatchTouchEvent', {type: 'touchEnd', touchPoints: []});
    await this.settle();
  }

  async select(selector, value) {
    await this.call((query, wanted) => {
      const menu = document.querySelector(query);
      menu.value = wanted;
      menu.dispatchEvent(new Event('change'));
    }, selector, value);
    await this.settle();
  }

  /** Tells whether all of it is in the window, with nothing over its middle. */
  isOnScreen(selector) {
    return this.call((query) => {
      const element = document.querySelector(query);
      const {top, bottom, left, right} = element.getBoundingClientRect();
      return top >= 0 && bottom <= window.innerHeight + 1 &&
        element.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
    }, selector);
  }

  /** Of the whole page. */
  async screenshot(path) {
    const {screen} = this;
    await this.use({...screen, height: await this.call(() => document.body.scrollHeight)});
    await this.call(() => window.scrollTo(0, 0));
    await this.settle();
    const {data} = await this.send('Page.captureScreenshot');
    fs.writeFileSync(path, data, 'base64');
    await this.use(screen);
  }
}

module.exports = {Chromium, DESK, NIGHT, PHONE};
